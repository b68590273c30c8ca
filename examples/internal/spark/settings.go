package spark

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
)

const cisternJar = "bin/cistern-spark.jar"

const errorsOnly = `rootLogger.level = error
rootLogger.appenderRef.console.ref = console
appender.console.type = Console
appender.console.name = console
appender.console.target = SYSTEM_ERR
appender.console.layout.type = PatternLayout
appender.console.layout.pattern = %p %c{1}: %m%n%ex
`

// environment returns the variables with which Python starts a job's Spark, whose own files all go in scratch.
func environment(job Job, scratch string) ([]string, error) {
	packages := os.Getenv("CISTERN_PYSPARK")
	home := filepath.Join(packages, "pyspark")
	if _, err := os.Stat(home); err != nil {
		return nil, fmt.Errorf("no PySpark in $CISTERN_PYSPARK, where `make pyspark` installs it: %w", err)
	}
	if _, err := os.Stat(cisternJar); err != nil {
		return nil, fmt.Errorf("run this from the repository's root, after `make jar`: %w", err)
	}
	if err := os.WriteFile(filepath.Join(scratch, "log4j2.properties"), []byte(errorsOnly), 0o600); err != nil {
		return nil, err
	}

	// Short runs do not repay the optimising compiler.
	const quickJVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
	// On the class path, jars are not copied as those of spark.jars are.
	jars := strings.Join(append([]string{cisternJar}, job.Jars...), string(os.PathListSeparator))
	settings := map[string]string{
		"spark.master":                  "local[*]",
		"spark.driver.host":             "127.0.0.1",
		"spark.driver.bindAddress":      "127.0.0.1",
		"spark.driver.extraClassPath":   jars,
		"spark.driver.extraJavaOptions": quickJVM + ` "-Djava.io.tmpdir=` + scratch + `"`,
		"spark.ui.enabled":              "false",
		"spark.ui.showConsoleProgress":  "false",
		"spark.sql.session.timeZone":    "UTC",
		"spark.sql.shuffle.partitions":  "2",
		"spark.sql.warehouse.dir":       filepath.Join(scratch, "warehouse"),
	}
	maps.Copy(settings, job.Settings)
	var arguments strings.Builder
	for name, value := range settings {
		fmt.Fprintf(&arguments, "--conf %s ", shellQuote(name+"="+value))
	}
	return []string{
		"PYTHONPATH=" + packages,
		"PYSPARK_SUBMIT_ARGS=" + arguments.String() + "pyspark-shell",
		"SPARK_HOME=" + home,
		"SPARK_CONF_DIR=" + scratch,
		"SPARK_LOCAL_IP=127.0.0.1",
		"SPARK_LAUNCHER_OPTS=" + quickJVM,
		"TMPDIR=" + scratch,
	}, nil
}

// shellQuote makes s one word for Python's shlex, with which PySpark splits its arguments.
func shellQuote(s string) string {
	return "'" + strings.ReplaceAll(s, "'", `'"'"'`) + "'"
}
