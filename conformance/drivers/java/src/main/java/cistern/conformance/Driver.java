package cistern.conformance;

import static java.nio.charset.StandardCharsets.UTF_8;

import cistern.CisternException;
import cistern.write.Compaction;
import cistern.write.Policy;
import cistern.write.Workers;
import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Answers each line of its input, as {@code conformance/README.md} says. */
public final class Driver {
  private static final List<String> SUPPORTS =
      List.of(
          """
          read write hash rdd-hash zstd uint64 timestamp_ntz decimal nested not-null invalid-utf8
          nan-payloads repeated-map-keys versions stage append delete stream compact incremental
          edition
          """
              .split("\\s"));

  private Driver() {}

  public static void main(String[] args) throws IOException {
    Gson json = new GsonBuilder().serializeNulls().create();
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    PrintStream replies = new PrintStream(System.out, true, UTF_8);
    for (String line = requests.readLine(); line != null; line = requests.readLine()) {
      Request request = json.fromJson(line, Request.class);
      Map<String, Object> reply = new HashMap<>(Map.of("id", request.id));
      try {
        serve(request, reply);
      } catch (CisternException e) {
        reply.putAll(failure(e));
      }
      replies.println(json.toJson(reply));
    }
  }

  private static void serve(Request request, Map<String, Object> reply) {
    switch (request.op) {
      case "hello" -> reply.putAll(Map.of("protocol", 1, "name", "java", "supports", SUPPORTS));
      case "describe", "get", "batch", "scan" -> Reads.serve(request, reply);
      case "rebuild", "append", "delete" -> reply.put("writeId", Writes.serve(request));
      case "compact" -> Compaction.run(request.store(), Policy.FULL, Workers.here(request.store()));
      default -> throw new IllegalArgumentException("unknown op " + request.op);
    }
  }

  static Map<String, Object> failure(CisternException e) {
    String kind = e.reason().name().toLowerCase(Locale.ROOT).replace('_', '-');
    return Map.of("error", kind, "message", e.getMessage());
  }
}
