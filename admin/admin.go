// Package admin inspects and checks a table's versions, publishes and rolls them back, deletes rows, merges layers,
// and collects old versions. Its errors are those of packages reader and writer.
//
// A call that commits and fails with ErrCommitUnknown returns the commit that may have landed: look for its write
// id in History. After any other error it has committed nothing, unless it says otherwise. Options may be nil.
package admin

import (
	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/schema"
)

func describe(version catalog.Version, err error) (schema.Commit, error) {
	if version.Manifest == nil {
		return schema.Commit{}, err
	}
	return version.Commit(), err
}
