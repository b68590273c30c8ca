package main

import (
	"errors"
	"fmt"
	"maps"

	"github.com/cistern/cistern/conformance/runner/internal/model"
)

// text is words for a message, as opposed to a value.
type text string

func refusal(kind, message string) text {
	if kind == "" {
		return "no error"
	}
	return text(fmt.Sprintf("the error %s: %.600s", kind, message))
}

func mismatch(what string, want, got any) error {
	show := func(value any) string {
		if words, ok := value.(text); ok {
			return string(words)
		}
		return model.Show(value)
	}
	return errors.New(what + "\nwant: " + show(want) + "\ngot:  " + show(got))
}

// same compares values as JSON, in which a list that is left out is an empty one.
func same[T any](what string, want, got T) error {
	if model.JSON(want) == model.JSON(got) {
		return nil
	}
	return mismatch(what, want, got)
}

func sameMaps[V comparable](what string, want, got map[string]V) error {
	if maps.Equal(want, got) {
		return nil
	}
	return mismatch(what, want, got)
}
