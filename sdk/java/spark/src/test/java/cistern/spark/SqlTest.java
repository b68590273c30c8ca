package cistern.spark;

import static cistern.spark.Sparks.SPARK;
import static cistern.spark.Sparks.rows;
import static cistern.spark.Sparks.sql;
import static cistern.spark.Sparks.values;
import static cistern.spark.Sparks.writer;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Tables in Spark's catalog, and temporary views. */
class SqlTest extends TableTest {
  @AfterEach
  void drop() {
    SPARK.catalog().dropTempView("doomed");
    sql("DROP TABLE IF EXISTS roads");
  }

  @Test
  @Tag("smoke")
  void aDeclaredTableIsMadeByItsFirstInsert() {
    create("(id BIGINT, name STRING, lanes INT NOT NULL) USING cistern OPTIONS (key 'id')", "");
    assertThat(roads()).isEmpty();
    sql("INSERT INTO roads VALUES (1, 'a', 2)");
    sql("INSERT INTO roads (lanes, id) VALUES (4, 2)");
    assertThat(roads()).containsExactly("(1, a, 2)", "(2, null, 4)");
    sql("INSERT OVERWRITE roads SELECT id + 1, name, lanes FROM roads");
    assertThat(roads()).containsExactly("(2, a, 2)", "(3, null, 4)");
    assertThat(goRows()).containsExactly("2,a,2", "3,,4");
    assertThat(info().get("columns").findValuesAsText("nullable"))
        .containsExactly("false", "true", "false");
  }

  @Test
  void createAsSelect() {
    create("USING cistern OPTIONS (key 'id', 'meta.Run' '7')", "AS SELECT 1 id, 'a' name");
    assertThat(info().get("metadata")).hasToString("{\"Run\":\"7\"}");
    sql("INSERT INTO roads VALUES (2, NULL)");
    assertThat(roads()).hasSize(2);
    writer(values("name, id", "('c', 3)")).mode("append").saveAsTable("roads");
    assertThat(roads()).containsExactly("(1, a)", "(2, null)", "(3, c)");
  }

  @Test
  void aManagedTable() {
    sql("CREATE TABLE roads (id INT, name VARCHAR(3)) USING cistern OPTIONS (key 'id')");
    sql("INSERT INTO roads VALUES (1, 'a')");
    assertThat(roads()).containsExactly("(1, a)");
    writer(values("id", "(2)"), "key=id").mode("overwrite").saveAsTable("roads");
    assertThat(roads()).containsExactly("(2)");
  }

  @Test
  void aNewNameForATableDoesNotOverwriteIt() {
    goBuild("id\n1", "--key id");
    writer(values("id", "(2)"), "path=" + table).mode("append").saveAsTable("roads");
    assertThat(roads()).containsExactly("(1)", "(2)");
  }

  @Test
  void anInsertOrARefreshShowsNewRowsEvenWhenCached() {
    goBuild("id\n1", "--key id --type id=uint64");
    create("USING cistern", "");
    sql("CACHE TABLE roads");
    sql("INSERT INTO roads SELECT id + 1 FROM roads");
    assertThat(roads()).containsExactly("(1)", "(2)");
    goBuild("id\n3", "--append");
    sql("REFRESH TABLE roads");
    assertThat(roads()).containsExactly("(1)", "(2)", "(3)");

    goBuild("id\nx\ny", "--key id --force");
    sql("REFRESH TABLE roads");
    assertFails(this::roads, "id string", "declare or load it again");
  }

  @Test
  void anInsertIntoAViewWithTheOptionDeletes() {
    goBuild("id,name\n1,a\n2,b", "--key id");
    sql(
        "CREATE TEMPORARY VIEW doomed (id BIGINT) USING cistern OPTIONS (path '%s', delete true)"
            .formatted(table));
    assertRefused(() -> sql("INSERT OVERWRITE doomed VALUES (1)"), "delete");
    sql("INSERT INTO doomed VALUES (1)");
    assertThat(rows(SPARK.table("doomed"))).containsExactly("(2)");
    assertThat(goRows()).containsExactly("2,b");
  }

  @Test
  void anInsertOverwriteDropsNoColumnThatWasAddedSince() {
    goBuild("id\n1", "--key id");
    create("USING cistern", "");
    goBuild("id,added\n2,x", "--append");
    sql("REFRESH TABLE roads");
    assertFails(() -> sql("INSERT OVERWRITE roads SELECT * FROM roads"), "drops column \"added\"");
    assertThat(go.run("versions", table, "--staged")).contains(Sparks.lastWriteId());
    assertThat(goRows()).containsExactly("1,", "2,x");
  }

  @Test
  void anInsertOverwriteIsGuardedUnlessTheTableIsDeclaredWithForce() {
    goBuild("id,name\n1,a\n2,b\n3,c", "--key id");
    create("USING cistern", "");
    String blank = "INSERT OVERWRITE roads VALUES (1, NULL)";
    assertFails(() -> sql(blank), "rows of 3", "leaves column \"name\" null");
    drop();
    create("USING cistern OPTIONS (force true)", "");
    sql(blank);
    assertThat(goRows()).containsExactly("1,");
  }

  @Test
  void anInsertOverwriteKeepsTheNamesAndTypesThatADeclarationCannotSay() {
    goBuild(
        "{\"id\":1,\"name\":\"a\",\"code\":\"bc\",\"at\":{\"x\":2}}", "--key id --type id=uint64");
    JsonNode columns = info().get("columns");
    create(
        "(ID DECIMAL(20,0), Name VARCHAR(3), CODE CHAR(2), At STRUCT<X: BIGINT>) USING cistern",
        "");
    sql("INSERT OVERWRITE roads SELECT * FROM roads");
    assertThat(info().get("columns")).isEqualTo(columns);
    assertThat(roads()).containsExactly("(1, a, bc, (2))");
  }

  @Test
  void aViewDoesNotCountOnNotNullOnceItIsUntrue() {
    Sparks.overwrite(values("id, n", "(1, 1)"), table, "key=id", "keepNotNull=true");
    Sparks.load(table).createOrReplaceTempView("doomed");
    Sparks.overwrite(values("id, n", "(1, int(NULL))"), table, "force=true");
    sql("INSERT INTO doomed VALUES (2, 2)");
    assertFails(() -> rows(sql("SELECT count(n) FROM doomed")), "declare or load it again");
  }

  @Test
  void aRunningQueryDoesNotSeeAnInsert() {
    goBuild("id\n1", "--key id");
    create("USING cistern", "");
    // The insert lands while the join's small side is read. Spark then plans the other again.
    UDF1<Long, Long> insert =
        id -> {
          Thread other = new Thread(null, () -> sql("INSERT INTO roads VALUES (2)"), "", 0, false);
          other.start();
          other.join();
          return id;
        };
    SPARK.udf().register("inserting", insert, DataTypes.LongType);
    assertThat(
            rows(
                sql(
                    """
                    SELECT /*+ BROADCAST(b) */ a.id, b.id FROM roads a
                    CROSS JOIN (SELECT inserting(id) id FROM roads) b""")))
        .containsExactly("(1, 1)");
    assertThat(roads()).hasSize(2);
  }

  @Test
  void aBadKeyIsRefusedWhenItIsDeclared() {
    assertRefused(
        () -> create("(id CHAR(3)) USING cistern OPTIONS (key 'id')", ""), "\"id\" is char(3)");
  }

  private void create(String head, String tail) {
    sql("CREATE TABLE roads %s LOCATION '%s' %s".formatted(head, table, tail));
  }

  private List<String> roads() {
    return rows(sql("SELECT * FROM roads"));
  }
}
