package store

import "context"

// ReadValue is DB.Read for a function that returns a value.
func ReadValue[T any](ctx context.Context, db *DB, read func(*Tx) (T, error)) (value T, err error) {
	err = db.Read(ctx, func(tx *Tx) (err error) {
		value, err = read(tx)
		return err
	})
	return value, err
}

// WriteValue is DB.Write for a function that returns a value.
func WriteValue[T any](ctx context.Context, db *DB, write func(*Tx) (T, error)) (value T, err error) {
	err = db.Write(ctx, func(tx *Tx) (err error) {
		value, err = write(tx)
		return err
	})
	return value, err
}
