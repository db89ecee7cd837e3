package readertest

import (
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gasto-dev/gasto/internal/formats/client"
	"github.com/gasto-dev/gasto/internal/spend"
)

// No client in the registry has a file for each message, or a SQLite database.
// The made-up clients here and in sqlite_test.go show that both layouts fit.

// message is a call of a made-up client.
type message struct {
	Session, ID    string
	Millis, Output int64
}

func (m message) addTo(batch *spend.Batch) {
	var thread client.Thread
	thread.Run.RunKey = spend.RunKey{Client: "made-up", ID: m.Session}
	thread.Touch(spend.Instant(m.Millis))
	thread.Start("")
	call := thread.Sighting(spend.Instant(m.Millis), "m")
	call.Key = m.Session + "/" + m.ID
	call.Usage.Output = m.Output
	batch.Append(spend.Batch{Sightings: []*spend.Sighting{call}, Runs: []spend.Run{thread.Run}})
}

func madeUpClient(reader *client.Reader) *client.Client {
	places := func(env client.Env) []client.Place {
		return []client.Place{{Path: client.Under(env.Home(), ".made-up")}}
	}
	return &client.Client{ID: "made-up", Logs: client.Logs{Places: places, Readers: []*client.Reader{reader}}}
}

// stampOfAll adds up the sizes of some files, and takes their latest time. Missing files count as empty.
func stampOfAll(paths ...string) (stamp client.Stamp) {
	for _, file := range paths {
		if info, err := os.Stat(file); err == nil {
			stamp.Size += info.Size()
			stamp.ModifiedNanos = max(stamp.ModifiedNanos, info.ModTime().UnixNano())
		}
	}
	return stamp
}

// folderClient has a folder for each session, with a file for each message.
var folderClient = madeUpClient(&client.Reader{
	Version:      1,
	ReadsFolders: true,
	Matches:      func(e client.Entry) bool { return strings.HasSuffix(path.Dir(e.Path), "/.made-up/messages") },
	Stat: func(dir string) (client.Stamp, error) {
		files, err := filepath.Glob(filepath.Join(dir, "*.json"))
		return stampOfAll(files...), err
	},
	Read: readFolder,
})

// readFolder reads the files that have changed. Its cursor has each good file's stamp.
func readFolder(log client.Log, _ func(client.Chunk) error) (chunk client.Chunk, err error) {
	stamps := map[string]client.Stamp{}
	_ = json.Unmarshal(log.Saved.Cursor, &stamps) // without a cursor, every file is read
	files, err := filepath.Glob(filepath.Join(log.Path, "*.json"))
	if err != nil {
		return chunk, err
	}
	for _, file := range files {
		stamp := stampOfAll(file)
		if stamps[filepath.Base(file)] == stamp {
			continue
		}
		content, err := os.ReadFile(file)
		if err != nil {
			return chunk, err
		}
		m := message{Session: filepath.Base(log.Path)}
		if err := json.Unmarshal(content, &m); err != nil {
			chunk.Position.Skip(0, err)
			continue
		}
		m.addTo(&chunk.Batch)
		stamps[filepath.Base(file)] = stamp
	}
	chunk.Position.Cursor, err = json.Marshal(stamps)
	return chunk, err
}

var messageFiles = Files{
	".made-up/messages/s1/a.json": `{"id":"a","millis":1796119200000,"output":10}`,
	".made-up/messages/s1/b.json": `{"id":"b","millis":1796119201000,"output":20}`,
	".made-up/messages/s2/a.json": `{"id":"a","millis":1796119202000,"output":40}`,
}

const madeUpBill = `
	s1 trigger=chat agent=made-up
	- 10:00:00 model=m purpose=main output=10
	- 10:00:01 model=m purpose=main output=20
	s2 trigger=chat agent=made-up
	- 10:00:02 model=m purpose=main output=40
`

func TestAFileForEachMessage(t *testing.T) { Run(t, folderClient, messageFiles, madeUpBill) }

func TestOnlyTheChangedMessageIsRead(t *testing.T) {
	m := NewMachine(t, folderClient)
	m.Write(messageFiles)
	m.Write(Files{".made-up/messages/s1/b.json": `{"id":"b","millis":1796119201000,"output":2}`})
	m.Read()

	m.Write(Files{".made-up/messages/s1/b.json": messageFiles[".made-up/messages/s1/b.json"]})
	if result := m.Read(); len(m.Reads) != 1 || result.New+result.Known != 1 {
		t.Errorf("%d logs were read, and gave %+v", len(m.Reads), result)
	}
	m.WantBill(madeUpBill)
}
