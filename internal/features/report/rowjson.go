package report

import (
	"bytes"
	"encoding/json"
)

// MarshalJSON writes one object with each value under its dimension's name, followed by the members of Sum.
func (r Row) MarshalJSON() ([]byte, error) {
	out := []byte{'{'}
	for i, name := range r.by {
		member, err := json.Marshal(map[string]string{name: r.Values[i]})
		if err != nil {
			return nil, err
		}
		out = append(out, member[1:len(member)-1]...)
		out = append(out, ',')
	}
	sum, err := json.Marshal(r.Sum)
	if err != nil {
		return nil, err
	}
	return append(out, sum[1:]...), nil
}

// UnmarshalJSON reads what MarshalJSON wrote. The first member that is not a string begins the Sum.
func (r *Row) UnmarshalJSON(text []byte) error {
	*r = Row{}
	decoder := json.NewDecoder(bytes.NewReader(text))
	if _, err := decoder.Token(); err != nil {
		return err
	}
	for sumAt := decoder.InputOffset(); ; sumAt = decoder.InputOffset() {
		name, _ := decoder.Token() // Unmarshal reports any syntax error below
		token, _ := decoder.Token()
		dimension, named := name.(string)
		value, isText := token.(string)
		if !named || !isText {
			rest := bytes.TrimLeft(text[sumAt:], ", \t\r\n")
			return json.Unmarshal(append([]byte{'{'}, rest...), &r.Sum)
		}
		r.by = append(r.by, dimension)
		r.Values = append(r.Values, value)
	}
}
