package store

import (
	"bytes"
	"database/sql/driver"
	"embed"
	"encoding/binary"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
)

// dialect matches the words that forPostgres changes. It also matches comments and
// literals, so that words inside them are skipped.
var dialect = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`--.*|'[^']*'|"[^"]*"|` +
		`\?|(\w+) +TEXT +NOT NULL UNIQUE\b|\b(?:INTEGER|TEXT|BLOB|WITHOUT ROWID)\b`)
})

// forPostgres rewrites SQL that was written for SQLite. Text is stored as bytes, as
// SQLite stores it. It then sorts the same under any locale, and a file name that is
// not UTF-8 is not an error.
func forPostgres(sql string) string {
	count := 0
	return dialect().ReplaceAllStringFunc(sql, func(match string) string {
		switch match {
		case "?":
			count++
			return "$" + strconv.Itoa(count)
		case "INTEGER":
			return "BIGINT"
		case "TEXT", "BLOB":
			return "BYTEA"
		case "WITHOUT ROWID":
			return ""
		}
		// A B-tree accepts no key over 2.7 kB, so unique text gets a hash index.
		if column := dialect().FindStringSubmatch(match)[1]; column != "" {
			return column + " BYTEA NOT NULL, EXCLUDE USING hash (" + column + " WITH =)"
		}
		return match
	})
}

//go:embed postgres/*.sql
var postgresMigrations embed.FS

// postgresMigration returns PostgreSQL's own version of a migration, or script if it has none.
// A migration has one when it uses functions that the two engines do not share.
func postgresMigration(name string, script []byte) []byte {
	own, err := postgresMigrations.ReadFile("postgres/" + name)
	if err != nil {
		return script
	}
	return own
}

// Every column has one of these types, which are sent in binary form. Values of other types are sent as text.
const (
	byteaOID  = 17
	bigintOID = 20
)

func wireFormat(oid uint32) int16 {
	if oid == byteaOID || oid == bigintOID {
		return 1
	}
	return 0
}

func encodeArgs(args []any, oids []uint32) ([][]byte, error) {
	if len(args) != len(oids) {
		return nil, fmt.Errorf("%d values for %d placeholders", len(args), len(oids))
	}
	encoded := make([][]byte, len(args))
	for i, arg := range args {
		plain, err := driver.DefaultParameterConverter.ConvertValue(arg)
		if err != nil {
			return nil, err
		}
		number, isNumber := plain.(int64)
		if isNumber != (oids[i] == bigintOID) && wireFormat(oids[i]) == 1 {
			return nil, fmt.Errorf("value %d is a %T, which its column is not", i+1, arg)
		}
		switch value := plain.(type) {
		case string:
			encoded[i] = append([]byte{}, value...)
		case []byte:
			encoded[i] = append([]byte{}, value...) // nil would be NULL
		default:
			if oids[i] == bigintOID {
				encoded[i] = binary.BigEndian.AppendUint64(nil, uint64(number))
			} else {
				encoded[i] = fmt.Append(nil, value)
			}
		}
	}
	return encoded, nil
}

func scanRow(row [][]byte, columns []pgconn.FieldDescription, fields []any) error {
	if len(row) != len(fields) {
		return fmt.Errorf("%d columns for %d fields", len(row), len(fields))
	}
	for i, value := range row {
		if err := scan(value, columns[i].DataTypeOID, reflect.ValueOf(fields[i]).Elem()); err != nil {
			return fmt.Errorf("column %s: %w", columns[i].Name, err)
		}
	}
	return nil
}

func scan(value []byte, oid uint32, field reflect.Value) (err error) {
	var number int64
	switch kind := field.Kind(); {
	case value == nil:
		return fmt.Errorf("NULL is no %s", kind)
	case oid == bigintOID:
		number = int64(binary.BigEndian.Uint64(value))
	case kind == reflect.String:
		field.SetString(string(value))
		return nil
	case kind == reflect.Slice:
		field.SetBytes(bytes.Clone(value))
		return nil
	case kind == reflect.Bool:
		field.SetBool(string(value) == "t" || string(value) == "1")
		return nil
	default:
		number, err = strconv.ParseInt(string(value), 10, 64)
	}
	switch {
	case field.CanInt():
		field.SetInt(number)
	case field.CanUint():
		field.SetUint(uint64(number))
	case field.Kind() == reflect.Bool:
		field.SetBool(number != 0)
	default:
		return fmt.Errorf("a number is no %s", field.Kind())
	}
	return err
}
