package main

// benchCase is one line of work. Cases that share data are neighbours, so that it is built once.
type benchCase struct {
	name    string
	targets map[string]float64 // the ratio to reach, by peer
	run     func(*bench) (result, error)
}

type targets = map[string]float64

var (
	getTargets   = targets{"pebble": 3, "bbolt": 2}
	sparkTargets = targets{"parquet": 1 / 1.2}
)

var cases = []benchCase{
	{"get-int", getTargets, getInt},
	{"get-zipf", nil, getZipf},
	{"miss", targets{"pebble": 3}, miss},
	{"batch", targets{"bbolt": 3}, batch},
	{"scan", targets{"pebble": 3, "bbolt": 1.5}, scan},
	{"threads", targets{"single": 1.8}, threads},
	{"java-get", targets{"go": 1.0 / 2}, javaGet},
	{"server-get", targets{"empty": 0.7}, serverGet},
	{"server-batch", targets{"redis": 1}, serverBatch},
	{"layered-get", targets{"pebble": 1}, layeredGet},
	{"first-row", targets{"download": 30}, firstRow},
	{"cold-batch", targets{"single": 1.0 / 2}, coldBatch},
	{"cold-scan", targets{"download": 0.8}, coldScan},
	{"cached-get", targets{"pebble": 2, "redis": 15}, cachedGet},
	{"server-share", targets{"one": 1 / 1.1}, serverShare},
	{"get-cold", nil, getCold},
	{"swap", targets{"steady": 1.0 / 2}, swap},
	{"cache-heap", targets{"budget": 1 / 1.25}, cacheHeap},
	{"get-hashed", nil, getHashed},
	{"get-string", getTargets, getString},
	{"get-url", nil, getURL},
	{"get-wide", getTargets, getWide},
	{"get-typed", targets{"bbolt": 1.5}, getTyped},
	{"get-composite", nil, getComposite},
	{"window", targets{"pebble": 2}, window},
	{"full-scan", targets{"parquet": 3}, fullScan},
	{"size", targets{"parquet": 1 / 1.05}, size},
	{"get-roads", nil, getRoads},
	{"get-zstd", nil, getZstd},
	{"get-zstd-miss", nil, getZstdMiss},
	{"route", targets{"map": 1.0 / 3}, warmRoute(loadTown)},
	{"route-cold", targets{"no-prefetch": 2}, coldRoute(loadTown)},
	{"route-chicago", nil, warmRoute(loadChicago)},
	{"route-chicago-cold", nil, coldRoute(loadChicago)},
	{"build", targets{"pebble": 1.3}, buildSorted},
	{"build-csv", nil, buildCSV},
	{"build-parquet", nil, buildParquet},
	{"spark-write", sparkTargets, sparkWrite},
	{"spark-read", nil, sparkRead},
	{"spark-write-hash", sparkTargets, sparkWriteHash},
	{"traversal-query", targets{"duckdb": 10}, traversalQuery},
	{"traversal-area", nil, traversalArea},
	{"layered-window", targets{"month": 1}, layeredWindow},
	{"layered-scan", nil, layeredScan},
	{"compact", nil, compactMonths},
	{"append-time", nil, appendTime},
	{"append-manifest", nil, appendManifest},
	{"append-layers", targets{"limit": 40.0 / 39}, appendLayers},
	{"append-bytes", targets{"appended": 1.0 / 12}, appendBytes},
	{"append-open", nil, appendOpen},
	{"append-gc", nil, appendGC},
	{"growth-build", nil, growthBuild},
	{"growth-open", nil, growthOpen},
	{"growth-heap", nil, growthHeap},
}
