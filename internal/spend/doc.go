// Package spend defines the values that the rest of gasto works with. It does no I/O, and
// imports no other package of gasto.
//
// A source, such as a client's log or the gateway, reports a model's call as a Sighting. The
// sightings of one call are merged into a Call, which has a Usage, a cost in Money, and Labels
// such as its model and project. Calls belong to a Run, runs form trees, and Totals sums calls.
//
// Start with call.go, and then read usage.go, run.go and money.go.
package spend
