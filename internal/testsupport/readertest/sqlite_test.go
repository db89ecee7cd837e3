package readertest

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/gasto-dev/gasto/internal/formats/client"
)

const smallestPageBytes = 512

// databaseClient keeps all its messages in one SQLite database.
var databaseClient = madeUpClient(&client.Reader{
	Version: 1,
	Matches: func(e client.Entry) bool { return e.Name == "made-up.db" },
	Stat:    func(file string) (client.Stamp, error) { return stampOfAll(file, file+"-wal"), nil },
	Read:    readDatabase,
})

// readDatabase reads the rows that have changed. Its cursor is the latest change that it has read.
func readDatabase(log client.Log, emit func(client.Chunk) error) (client.Chunk, error) {
	// SQLite reads the missing part of a page as zeros, as in a copy that is not complete yet.
	if stampOfAll(log.Path).Size%smallestPageBytes != 0 {
		return client.Chunk{}, errors.New("the database ends within a page")
	}
	var latest int64
	_ = json.Unmarshal(log.Saved.Cursor, &latest) // without a cursor, every row is read
	name := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(log.Path), RawQuery: "mode=ro"}
	db, err := sql.Open("sqlite", name.String())
	if err != nil {
		return client.Chunk{}, err
	}
	defer func() { _ = db.Close() }() // it was only read
	rows, err := db.Query("SELECT session, id, millis, output, changed FROM messages WHERE changed > ? ORDER BY 5", latest)
	if err != nil {
		return client.Chunk{}, err
	}
	defer func() { _ = rows.Close() }() // Err has any error

	position := log.Saved
	for rows.Next() {
		var m message
		if err := rows.Scan(&m.Session, &m.ID, &m.Millis, &m.Output, &latest); err != nil {
			return client.Chunk{}, err
		}
		position.Cursor = json.RawMessage(fmt.Sprint(latest))
		chunk := client.Chunk{Position: position} // a real reader would put thousands of rows in one
		m.addTo(&chunk.Batch)
		if err := emit(chunk); err != nil {
			return client.Chunk{}, err
		}
	}
	return client.Chunk{Position: position}, rows.Err()
}

const (
	createMessages = "CREATE TABLE messages (session, id, millis, output, changed);"
	addMessages    = `INSERT INTO messages VALUES ('s1', 'a', 1796119200000, 10, 1), ('s1', 'b', 1796119201000, 2, 2),
		('s2', 'a', 1796119202000, 40, 3);`
	finishMessage = "UPDATE messages SET output = 20, changed = 4 WHERE id = 'b';"
)

// openClientDatabase opens the database as the client does, and returns a function that runs statements.
func openClientDatabase(m *Machine) (execute func(string)) {
	m.Must(os.Mkdir(filepath.Join(m.Home, ".made-up"), 0o700))
	db, err := sql.Open("sqlite", filepath.Join(m.Home, ".made-up", "made-up.db"))
	m.Must(err)
	m.t.Cleanup(func() { m.Must(db.Close()) })
	return func(statements string) {
		_, err := db.Exec(statements)
		m.Must(err)
	}
}

func TestASQLiteDatabase(t *testing.T) {
	m := NewMachine(t)
	execute := openClientDatabase(m)
	execute("PRAGMA page_size = 512;" + createMessages + addMessages + finishMessage)
	Run(t, databaseClient, Load(t, m.Home), madeUpBill)
}

func TestRowsThatAreOnlyInTheWriteAheadLog(t *testing.T) {
	m := NewMachine(t, databaseClient)
	execute := openClientDatabase(m)
	execute("PRAGMA journal_mode = WAL;" + createMessages + addMessages)
	m.Read()

	execute(finishMessage) // the main file keeps its size and time
	if result := m.Read(); result.New+result.Known != 1 {
		t.Errorf("the read gives %+v, want only the changed row", result)
	}
	m.WantBill(madeUpBill)
}

func TestAnUnknownSchemaIsReportedEveryTime(t *testing.T) {
	m := NewMachine(t, databaseClient)
	execute := openClientDatabase(m)
	execute("CREATE TABLE other (id)")
	for range 2 {
		if result := m.Read(); len(result.Unreadable) != 1 {
			t.Errorf("the read gives %+v", result)
		}
	}
}
