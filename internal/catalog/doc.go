// Package catalog loads a table's versions, and holds the one loop that commits new ones.
package catalog
