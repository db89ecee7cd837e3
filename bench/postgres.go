package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"

	"github.com/jackc/pgx/v5/pgconn"
)

// postgres is a server on which each home gets a schema. The zero value stands for SQLite.
type postgres struct {
	address *url.URL
	schemas map[string]bool
}

func (p *postgres) set(address string) (err error) {
	p.address, err = url.Parse(address)
	p.schemas = map[string]bool{}
	return err
}

func schemaOf(home string) string { return fmt.Sprintf("bench_%.12x", sha256.Sum256([]byte(home))) }

// urlOf returns a home's GASTO_DATABASE_URL.
func (p *postgres) urlOf(home string) string {
	if p.address == nil {
		return ""
	}
	address := *p.address
	query := address.Query()
	query.Set("search_path", schemaOf(home))
	address.RawQuery = query.Encode()
	p.schemas[schemaOf(home)] = true
	return address.String()
}

func (p *postgres) drop(schema string) error {
	if p.address == nil {
		return nil
	}
	ctx := context.Background()
	conn, err := pgconn.Connect(ctx, p.address.String())
	if err != nil {
		return err
	}
	return errors.Join(conn.Exec(ctx, "DROP SCHEMA IF EXISTS "+schema+" CASCADE").Close(), conn.Close(ctx))
}

func (p *postgres) dropAll() (err error) {
	for schema := range p.schemas {
		err = errors.Join(err, p.drop(schema))
	}
	return err
}
