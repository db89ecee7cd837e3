package geminicli

import (
	"net/http"

	"github.com/gasto-dev/gasto/internal/formats/client"
	"github.com/gasto-dev/gasto/internal/formats/wire"
	"github.com/gasto-dev/gasto/internal/formats/wire/gemini"
)

// Gemini CLI's headers name no session. Only a request's body shows its purpose.
var requests = client.Requests{
	Sent:       gemini.FromCLI,
	ReadCaller: func(c *wire.Caller, _ http.Header, request *wire.Request) { c.Purpose = request.Purpose },
}
