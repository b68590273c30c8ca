package table

import (
	"fmt"
	"reflect"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/format"
)

// Require checks the schema being served, and if that passes has the table refuse any version that fails later.
// A name has one such check.
func (t *Table) Require(name reflect.Type, now, later func(*format.Schema) error) error {
	t.follower.mu.Lock()
	defer t.follower.mu.Unlock()
	version, err := t.served()
	if err != nil {
		return err
	}
	if err := now(version.Schema); err != nil {
		return err
	}
	t.requirements[name] = later
	return nil
}

// checkRequirements reports whether a version passes every check so far. The caller holds the follower's mu.
func (t *Table) checkRequirements(manifest catalog.Version) error {
	var broken error
	for _, check := range t.requirements {
		// The same one each time, whatever the map's order, so that it is reported once.
		if err := check(manifest.Schema); err != nil && (broken == nil || err.Error() < broken.Error()) {
			broken = err
		}
	}
	if broken != nil {
		return t.about(fmt.Errorf("version %d does not suit the bound types: %w", manifest.Version, broken))
	}
	return nil
}
