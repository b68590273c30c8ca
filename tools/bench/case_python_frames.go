package main

import (
	"errors"
	"os"
)

// pythonWrite has the package write unsorted rows from memory, and the command line from an Arrow file in the page cache.
func pythonWrite(b *bench) (result, error) {
	return withFrameClient(b, func(f *peerFiles, client *coprocess) (result, error) {
		output := f.path("written")
		ours := selfTimed("cistern", client, func() string { return jsonCommand("write", output) })
		ours.prepare = emptied(output)
		r, err := b.race(trial{unit: "row", ops: f.rows, rounds: buildRounds, contenders: []contender{
			ours,
			{name: "command-line", prepare: emptied(output), run: func() (uint64, error) {
				return 0, b.cistern("", "build", f.path("frame.arrow"), "--to", output, "--key=id")
			}},
		}})
		return r, errors.Join(err, os.RemoveAll(output))
	})
}

// pythonScan reads every row into pyarrow: from a table that it opens anew, and from Parquet.
func pythonScan(b *bench) (result, error) {
	return withFrameClient(b, func(f *peerFiles, client *coprocess) (result, error) {
		table := f.path("written")
		if _, err := client.ask(jsonCommand("write", table)); err != nil {
			return result{}, err
		}
		r, err := b.race(trial{unit: "row", ops: f.rows, contenders: []contender{
			selfTimed("cistern", client, func() string { return jsonCommand("scan", table) }),
			selfTimed("parquet", client, func() string { return "parquet" }),
		}})
		return r, errors.Join(err, os.RemoveAll(table))
	})
}

func withFrameClient(b *bench, race func(*peerFiles, *coprocess) (result, error)) (result, error) {
	if err := needPackage(b); err != nil {
		return result{}, err
	}
	f, err := loadUnsorted(b, featureRows)
	if err != nil {
		return result{}, err
	}
	client, err := startPython(b, "frame_client.py", f.path("rows.parquet"), f.path("frame.arrow"))
	if err != nil {
		return result{}, err
	}
	var r result
	if _, err = client.ask("ready"); err == nil {
		r, err = race(f, client)
	}
	return withoutAllocations(r, errors.Join(err, client.Close(), os.Remove(f.path("frame.arrow"))))
}
