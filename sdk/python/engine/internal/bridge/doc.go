// Package bridge answers the Python package's requests with the Go SDK.
//
// A request is a MessagePack array: an operation's name, and its arguments. Options are one argument, as JSON. Rows come
// in as an Arrow batch beside the request. A reply is bytes, in a form that the operation decides: a row as MessagePack,
// rows as an Arrow IPC stream or a matrix, and a description or an error as JSON. Python copies them, so no result
// points into Go's memory, and none needs Go to free it, which a forked child could not do.
//
// What is open has a handle. Python picks the number, and owns it before it asks, so an interrupt cannot leak one.
package bridge
