package cistern.conformance;

import cistern.Store;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Any request. Gson fills it in, and a member that is left out keeps its value here. */
final class Request {
  int id;
  String op = "";
  String table = "";

  String version = "";
  List<List<Object>> keys = List.of();
  List<Object> prefix = List.of();
  List<Object> from = List.of();
  List<Object> to = List.of();

  List<SpelledColumn> columns = List.of();
  List<String> key = List.of();
  int partitionKey;
  String partitioner = "";
  int partitions;
  String compression = "";
  int blockSize;
  boolean stage;
  boolean force;
  boolean incremental;
  String edition = "";
  String stream = "";
  long batch;
  Map<String, String> metadata = Map.of();
  List<List<@Nullable Object>> rows = List.of();

  Store store() {
    return Store.directory(Path.of(table));
  }
}
