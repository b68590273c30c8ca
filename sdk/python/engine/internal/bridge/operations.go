package bridge

import "context"

// operation answers one kind of request, by appending to its reply.
type operation struct {
	kind   operationKind
	answer func(context.Context, *request) error
}

// operationKind decides where an operation runs, for a caller that polls.
type operationKind int

const (
	instant    operationKind = iota // it waits for no store
	repeatable                      // it is usually quick, and has no effect if it fails
	long
)

var operations = map[string]operation{
	"environment": {instant, setEnvironment},
	"close":       {instant, closeHandle},
	"close_wait":  {long, closeHandle},

	"cache":    {instant, openCache},
	"open":     {long, open},
	"refresh":  {long, refresh},
	"snapshot": {repeatable, takeSnapshot},
	"info":     {instant, describeVersion},
	"schema":   {instant, describeSchema},
	"stats":    {instant, describeStats},
	"status":   {instant, describeGroup},

	"get":        {repeatable, get},
	"get_many":   {repeatable, getMany},
	"get_matrix": {repeatable, getMatrix},
	"scan":       {repeatable, planScan},
	"cursor":     {instant, openCursor},
	"next":       {repeatable, nextBatch},

	"write":  {long, beginWrite},
	"add":    {long, addBatch},
	"commit": {long, commitWrite},

	"delete":   {long, deleteRows},
	"publish":  {long, publish},
	"rollback": {long, rollback},
	"hold":     {long, setHold},
	"history":  {long, listHistory},
	"staged":   {long, listStaged},
	"compact":  {long, compact},
	"verify":   {long, verify},
	"gc":       {long, collect},
}
