package geminicli

import "github.com/gasto-dev/gasto/internal/formats/client"

var setup = client.Setup{}
