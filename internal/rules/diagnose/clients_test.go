package diagnose_test

// The rules look up the traits of the clients, which the registry declares.
import _ "github.com/gasto-dev/gasto/internal/formats/client/registry"
