package cistern.spark;

import static cistern.spark.Sparks.SPARK;
import static cistern.spark.Sparks.append;
import static cistern.spark.Sparks.load;
import static cistern.spark.Sparks.overwrite;
import static cistern.spark.Sparks.sql;
import static cistern.spark.Sparks.values;
import static cistern.spark.Sparks.writer;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Each refusal names its cause, and leaves no file behind. */
class BadInputTest extends TableTest {
  @ParameterizedTest
  @ValueSource(strings = {"range", "hash"})
  @Tag("smoke")
  void nullAndDuplicateKeys(String partitioner) {
    String[] options = {"key=town,id", "partitioner=" + partitioner};
    assertRefused(
        () -> overwrite(values("town, id", "('a', 1), (NULL, 2)"), table, options),
        "\"town\" has a null");
    assertRefused(
        () -> overwrite(values("town, id", "('Ayr', 17), ('b', 2), ('Ayr', 17)"), table, options),
        "Ayr",
        "17");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '~',
      textBlock =
          """
          1.5F bad            | key=bad                        | "bad" is float32
          1.5D bad            | key=bad                        | "bad" is float64
          1.5BD bad           | key=bad                        | "bad" is decimal(2,1)
          array(1) bad        | key=bad                        | "bad" is list
          NULL bad            | key=id                         | "bad" has the type void
          struct(array() a) s | key=id                         | "s.a" has the type void
          1 ID                | key=id                         | "ID" is in the DataFrame's columns twice
          struct(1 a, 2 A) s  | key=id                         | "A" is in the struct "s" twice
          1 b                 | force=false                    | needs the option key
          1 b                 | key=idd                        | "idd" is not among the columns [id, b]
          1 b                 | key=id,id                      | "id" is there twice
          1 b                 | key=id,                        | key must be column names
          1 b                 | key=id,b partitionKey=b        | partitionKey is [b]
          1 b                 | key=id partitons=2             | no option "partitons"
          1 b                 | key=id partitions=100001       | partitions must be a number from 1 to 100000
          1 b                 | key=id partitions=many         | not "many"
          1 b                 | key=id partitioner=murmur      | one of hash, range, rdd-hash
          1 b                 | key=id compression=snappy      | one of none, zstd
          1 b                 | key=id blockSize=17m           | blockSize must be
          1 b                 | key=id onDuplicate=any         | one of error, first, last
          1 b                 | key=id publish=no              | publish must be one of false, true
          1 b                 | key=id version=1               | version is for reading
          1 b                 | key=id writeIdConf=spark.app   | writeIdConf must be
          X'00' bad           | key=bad partitioner=rdd-hash   | binary
          """)
  void columnsAndOptions(String column, String options, String words) {
    assertRefused(() -> overwrite(sql("SELECT 1 id, " + column), table, options.split(" ")), words);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '~',
      textBlock =
          """
          1L id                      | force=false | "id" is int32 in the table, which cannot hold every bigint
          1 id, 1 part_name          | force=false | "part_name" is string
          1 id, 0.5D ratio           | force=false | "ratio" is float32
          1 id, 1.55BD price         | force=false | "price" is decimal(2,1)
          1 id, struct('x' a) nested | force=false | "nested.a" is int32
          1 id, struct(1 b) nested   | force=false | "nested" has no field "b"
          1 id, 'b' partName         | force=false | has "partName" and lacks the table's "part_name"
          'b' part_name              | delete=true | the key column "id" is not among
          1 id, 'b' part_name        | key=part_name | the table's is [id]
          1 id                       | force=true  | force is for an overwrite
          """)
  void appends(String columns, String option, String words) {
    goBuild(
        "{\"id\":1,\"part_name\":\"a\",\"ratio\":0.5,\"price\":\"1.5\",\"nested\":{\"a\":1}}",
        "--key id --type id=int32 --type ratio=float32 --type price=decimal(2,1)"
            + " --type nested=struct<a:int32>");
    assertRefused(() -> append(sql("SELECT " + columns), table, option), words);
  }

  @Test
  void intervals() {
    // Spark refuses these before it calls the source, and only Spark 4 names the column.
    assertThatThrownBy(() -> overwrite(sql("SELECT 1 id, INTERVAL 1 DAY bad"), table, "key=id"))
        .hasMessageMatching("(?is).*interval.*");
    assertThat(directory).doesNotExist();
  }

  @Test
  void paddedKeys() {
    sql("CREATE TABLE padded (code CHAR(3), name VARCHAR(5)) USING parquet");
    try {
      assertRefused(
          () -> overwrite(SPARK.table("padded"), table, "key=code"), "\"code\" is char(3)");
      overwrite(SPARK.table("padded"), table, "key=name");
    } finally {
      sql("DROP TABLE padded");
    }
  }

  @Test
  @EnabledIfSystemProperty(named = "cistern.spark", matches = "4.*")
  void typesOfSpark4() {
    Dataset<Row> collated =
        sql("SELECT 'a' COLLATE UTF8_LCASE word, 'b' COLLATE UTF8_BINARY plain");
    assertRefused(() -> overwrite(collated, table, "key=word"), "\"word\"", "UTF8_LCASE");
    assertThatThrownBy(() -> overwrite(sql("SELECT 1 id, parse_json('1') bad"), table, "key=id"))
        .hasMessageContaining("bad");
    Sparks.with(
        "spark.sql.timeType.enabled",
        "true",
        () ->
            assertRefused(
                () -> overwrite(sql("SELECT 1 id, TIME'12:00' bad"), table, "key=id"),
                "\"bad\" has the type time"));

    overwrite(collated, table, "key=plain");
    assertThat(goRows()).containsExactly("a,b");
    assertRefused(() -> append(collated.selectExpr("word plain"), table), "UTF8_LCASE");
    assertRefused(
        () -> SPARK.read().format("cistern").schema("plain STRING COLLATE UNICODE").load(table),
        "UNICODE");
  }

  @Test
  void partitionBy() {
    Dataset<Row> row = sql("SELECT 1 id, 2 part");
    assertRefused(() -> writer(row, "key=id").partitionBy("part").save(table), "partitionKey");
    assertRefused(
        () -> writer(row, "key=id", "path=" + table).partitionBy("part").saveAsTable("parted"),
        "partitionKey");
    assertRefused(
        () -> writer(row, "key=id", "path=" + table).bucketBy(2, "id").saveAsTable("parted"),
        "partitionKey");
    assertRefused(
        () -> sql("CREATE TABLE parted (id INT, p INT) USING cistern PARTITIONED BY (p)"),
        "partitionKey");
  }

  @Test
  void reads() {
    assertRefused(() -> load(table), "no table");
    assertRefused(() -> SPARK.read().format("cistern").schema("id INT").load(table), "no table");
    assertRefused(() -> append(SPARK.range(1), table, "delete=true"), "no table");
    goBuild("id\n1", "--key id");
    assertRefused(() -> SPARK.read().format("cistern").load(table, table), "one table");
    assertRefused(
        () -> SPARK.read().format("cistern").option("versionAsOf", 1).load(table), "versionAsOf");
    assertRefused(() -> SPARK.read().format("cistern").option("version", 7).load(table), "7");
    assertRefused(
        () -> SPARK.read().format("cistern").schema("id INT").load(table), "id int32", "id int64");
    assertRefused(() -> SPARK.read().format("cistern").schema("di LONG").load(table), "\"di\"");
  }
}
