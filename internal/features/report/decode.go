package report

import (
	"bytes"
	"encoding/json"
)

// UnmarshalJSON reads what MarshalJSON wrote, in which only the values are strings.
func (r *Row) UnmarshalJSON(text []byte) error {
	*r = Row{}
	decoder := json.NewDecoder(bytes.NewReader(text))
	if _, err := decoder.Token(); err != nil {
		return err
	}
	for sumAt := decoder.InputOffset(); ; sumAt = decoder.InputOffset() {
		name, _ := decoder.Token() // a fault is met again in the sum
		token, _ := decoder.Token()
		dimension, named := name.(string)
		value, isText := token.(string)
		if !named || !isText {
			return json.Unmarshal(append([]byte{'{'}, bytes.TrimLeft(text[sumAt:], ", \t\r\n")...), &r.Sum)
		}
		r.by = append(r.by, dimension)
		r.Values = append(r.Values, value)
	}
}
