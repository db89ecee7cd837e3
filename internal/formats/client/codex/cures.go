package codex

import "github.com/gasto-dev/gasto/internal/formats/client"

var cures = client.Cures{}
