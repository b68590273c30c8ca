package spark_test

import (
	"context"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/examples/internal/spark"
	"github.com/cistern/cistern/examples/internal/spark/sparktest"
)

const evaluate = "examples/internal/spark/testdata/evaluate.py"

func TestAJobHasItsSettingsAndShowsWhyItFailed(t *testing.T) {
	sparktest.Need(t)
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	const awkward = `it's "$HOME" \ and more`
	job, err := spark.Start(t.Context(), spark.Job{Script: evaluate, Settings: map[string]string{"spark.note": awkward}})
	require.NoError(t, err)
	defer job.Close()

	for setting, want := range map[string]string{"spark.note": awkward, "spark.driver.bindAddress": "127.0.0.1"} {
		got, err := job.Ask("spark.sparkContext.getConf().get('" + setting + "')")
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}

	_, err = job.Ask("spark.read.format('cistern').option('colour', 'red').load('nowhere')")
	require.ErrorContains(t, err, "colour")
	assert.NotContains(t, err.Error(), "at org.apache.spark")
	assert.NotContains(t, err.Error(), "readwriter.py")
	assert.Contains(t, err.Error(), `evaluate.py", line`)
	assert.Equal(t, err, job.Close())
	left, err := os.ReadDir(temporary)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestAJobEndsWithItsContext(t *testing.T) {
	sparktest.Need(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	job, err := spark.Start(ctx, spark.Job{Script: "-c", Args: []string{"import time; print('asleep'); time.sleep(3600)"}})
	require.NoError(t, err)
	_, err = job.ReadLine()
	require.NoError(t, err)
	cancel()
	require.ErrorIs(t, job.Close(), context.Canceled)
}

func TestAMissingPySparkIsNamed(t *testing.T) {
	t.Setenv("CISTERN_PYSPARK", t.TempDir())
	_, err := spark.Run(t.Context(), spark.Job{Script: evaluate})
	require.ErrorContains(t, err, "make pyspark")
}
