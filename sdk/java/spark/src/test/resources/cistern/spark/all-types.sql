-- The rows of all-types.jsonl, as Spark spells them.
SELECT * FROM VALUES
  (1L, true, 127Y, 32767S, 2147483647, 9223372036854775807L,
   DATE'9999-12-31', TIMESTAMP'9999-12-31 23:59:59.999999Z', TIMESTAMP_NTZ'2026-03-29 01:30:00',
   'Straße \U0001F30D', X'00FF80', 1.5F, 1.0E300D,
   CAST(9999999.99 AS DECIMAL(9,2)), 9999999999999999999999999999.9999999999BD,
   array(1, NULL, -3), named_struct('x', 0.25D, 'tags', array('a', '')),
   map('k', array(DATE'2024-02-29'), 'none', NULL), map(2L, -1.5BD)),
  (2L, false, -128Y, -32768S, -2147483648, -9223372036854775808L,
   DATE'0001-01-01', TIMESTAMP'1582-10-10 12:00:00.000001Z', TIMESTAMP_NTZ'1969-12-31 23:59:59.999999',
   '', X'', float('NaN'), double('-Infinity'),
   -0.01BD, -9999999999999999999999999999.9999999999BD,
   array(), named_struct('x', NULL, 'tags', NULL), map(), map()),
  (3L, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)
  AS t(id, bool, i8, i16, i32, i64, day, at, clock, text, bytes, f32, f64, narrow, wide, list, struct, by_text, by_number)
