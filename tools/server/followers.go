package server

import (
	"fmt"
	"os"
	"reflect"

	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/server/internal/tables"
	"github.com/cistern/cistern/tools/server/internal/web"
)

// followers returns the caller's names that move when t's table does: those on the same store that are not pinned.
func followers(caller web.Caller, t *tables.Table) []string {
	names := []string{}
	for _, other := range caller.Settings.Tables {
		if caller.Grant.Reads(other.Name) && other.Pin == "" && (other.Table == t || sameStore(other.Store, t.Store)) {
			names = append(names, other.Name)
		}
	}
	return names
}

// sameStore goes by where the stores are, since a copy of a table has the same id.
func sameStore(a, b store.Store) bool {
	switch a := a.(type) {
	case store.Dir:
		b, isDir := b.(store.Dir)
		return isDir && sameDirectory(string(a), string(b))
	case fmt.Stringer:
		b, isNamed := b.(fmt.Stringer)
		return isNamed && a.String() == b.String()
	default:
		return reflect.ValueOf(a).Comparable() && a == b
	}
}

func sameDirectory(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
