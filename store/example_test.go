package store_test

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/cistern/cistern/store"
)

// Most programs only hand a Store to a reader or a writer. Its Swap is what lets only one of two commits land.
func ExampleDir() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "roads")
	check(err)
	defer os.RemoveAll(dir)
	st := store.Dir(dir)

	check(st.Swap(ctx, "pointer", []byte("first"), ""))
	_, tag, err := st.Load(ctx, "pointer")
	check(err)
	check(st.Swap(ctx, "pointer", []byte("second"), tag))
	err = st.Swap(ctx, "pointer", []byte("too late"), tag)
	fmt.Println("refused:", errors.Is(err, store.ErrChanged))

	data, _, err := st.Load(ctx, "pointer")
	check(err)
	fmt.Printf("%s\n", data)
	// Output:
	// refused: true
	// second
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
