package client

// Setup says how gasto changes a client's settings and starts the client.
type Setup struct{}
