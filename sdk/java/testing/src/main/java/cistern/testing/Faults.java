package cistern.testing;

import cistern.testing.Proxy.Handler;
import cistern.testing.Proxy.Reply;
import java.io.IOException;

/** Common ways for a {@link Proxy} to misbehave. */
public final class Faults {
  public static final Handler DROP =
      request -> {
        throw new IOException("no reply");
      };
  public static final Handler DENY = reply(403, "AccessDenied");

  private Faults() {}

  public static Handler reply(int status, String code) {
    return request -> Reply.error(status, code);
  }

  public static Handler landThen(Handler fault) {
    return request -> {
      request.forward();
      return fault.handle(request);
    };
  }
}
