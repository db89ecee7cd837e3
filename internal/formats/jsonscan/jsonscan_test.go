package jsonscan

import (
	"encoding/json"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

func decode(s *Scanner) any {
	switch s.Peek() {
	case Object:
		members := map[string]any{}
		for m := s.Object(); m.Next(); {
			members[string(Unescape(m.Key))] = decode(s)
		}
		return members
	case Array:
		elements := []any{}
		for m := s.Array(); m.Next(); {
			elements = append(elements, decode(s))
		}
		return elements
	case String:
		return s.Text()
	case 't', 'f':
		return s.Bool()
	case Null:
		s.Skip()
		return nil
	}
	number, _ := strconv.ParseFloat(string(s.Raw()), 64)
	return number
}

// The scanner reads what encoding/json reads, and beyond that only strings with
// control characters or broken escapes, which it does not look into.
func FuzzAgreesWithEncodingJSON(f *testing.F) {
	long := strings.Repeat("x", 40)
	for _, seed := range []string{
		`{"a":1,"b":[true,false,null,-0.5e+3],"c":{"d":"e\"\\"},"` + long + `":"` + long + `\\\""}`,
		` { "a" : [ ] , "b\u00e9" : { } } `, `{"a":1,}`, `{,"a":1,"` + long + `":2}`, `{"a" 1}`, `[1 2]`, `[01]`, `{"a":tru}`,
		`{"a":"` + long, `{"a":,"` + long + `":1}`, `{"a":{"b":1}"` + long + `":1}`, "\x00", `1.`, `[`, ``,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		skipper, reader := New(data), New(data)
		skipper.Skip()
		got := decode(reader)
		accepted := !skipper.More() && skipper.Err() == nil
		if read := !reader.More() && reader.Err() == nil; read != accepted {
			t.Fatalf("skipping accepts: %t, reading: %t", accepted, read)
		}
		var want any
		switch err := json.Unmarshal(data, &want); {
		case err == nil && (!accepted || utf8.Valid(data) && !reflect.DeepEqual(got, want)):
			t.Fatalf("got %v and %v, want %v", got, reader.Err(), want)
		case accepted && !json.Valid(data) && !strings.Contains(err.Error(), "in string") && !strings.Contains(err.Error(), "escape"):
			t.Fatalf("accepted, though: %v", err)
		}
	})
}

func TestInt(t *testing.T) {
	read := func(text string) (n int64, err error) {
		s := New([]byte(`{"n":` + text + `}`))
		for m := s.Object(); m.Next(); {
			n = s.Int()
		}
		return n, s.Err()
	}
	for text, want := range map[string]int64{"0": 0, "120": 120, "7\n": 7, "-3": -3, "1e3": 1000, "5.0": 5, "null": 0} {
		if got, err := read(text); got != want || err != nil {
			t.Errorf("%s: got %d, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "1.5", `"7"`, "007", "true", "[1]", "99999999999999999999", "1e400"} {
		if got, err := read(text); err == nil {
			t.Errorf("%s: got %d", text, got)
		}
	}
}
