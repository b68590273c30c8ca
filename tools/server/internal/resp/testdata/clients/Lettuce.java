import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisReadOnlyException;
import java.util.stream.IntStream;

class Lettuce {
  public static void main(String[] args) throws Exception {
    try (var client = RedisClient.create("redis://" + args[1] + "@127.0.0.1:" + args[0]);
        var connection = client.connect()) {
      var redis = connection.sync();
      System.out.println(redis.get("items:2"));
      System.out.println(redis.get("items:1") == null);
      var values = redis.mget("items:1", "items:4");
      System.out.println(!values.get(0).hasValue() + " " + values.get(1).getValue());
      System.out.println(redis.exists("items:1", "items:2"));
      System.out.println(redis.hget("items:2", "text"));
      System.out.println(redis.hmget("items:2", "text", "id").get(1).getValue());
      System.out.println(redis.hgetall("items:4").get("text"));

      var replies =
          IntStream.range(0, 1000).mapToObj(i -> connection.async().get("items:" + 2 * i)).toList();
      System.out.println(replies.get(999).get());
      try {
        redis.set("items:2", "other");
      } catch (RedisReadOnlyException refusal) {
        System.out.println(refusal.getMessage());
      }
    }
  }
}
