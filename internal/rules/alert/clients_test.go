package alert_test

// The registry declares the fixes.
import _ "github.com/gasto-dev/gasto/internal/formats/client/registry"
