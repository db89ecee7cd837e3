package replay

import (
	"reflect"
	"testing"
)

// A field that Add forgot would lower the joint saving of a run with two causes.
func TestAddKeepsEveryFieldOfAnEdit(t *testing.T) {
	var edit Edit
	for field, value := range reflect.ValueOf(&edit).Elem().Fields() {
		switch value.Kind() {
		case reflect.Bool:
			value.SetBool(true)
		case reflect.String:
			value.SetString("x")
		case reflect.Int64:
			value.SetInt(1)
		default:
			t.Fatalf("give the field %s a value in this test", field.Name)
		}
	}
	var plan Plan
	plan.Add(Plan{Edits: []Edit{edit}})
	if plan.Edits[0] != edit {
		t.Errorf("Add turned %+v into %+v", edit, plan.Edits[0])
	}
}
