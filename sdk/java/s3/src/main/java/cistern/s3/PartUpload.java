package cistern.s3;

import cistern.Store;
import cistern.internal.Threads;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.services.s3.model.CompletedPart;

/** Cuts an object into parts, and sends some while it fills the next. A small object is one PUT. */
final class PartUpload implements Store.Upload {
  /** The least that S3 accepts. Its 10,000 parts then hold far more than any data file. */
  private static final int PART_BYTES = 5 << 20;

  private static final int PARTS_IN_FLIGHT = 2;
  private static final ExecutorService SENDERS =
      Executors.newCachedThreadPool(Threads.daemons("cistern-s3-upload"));

  private record InFlight(Future<CompletedPart> reply, byte[] buffer) {}

  private final NewObject object;
  private final Queue<InFlight> inFlight = new ArrayDeque<>();
  private final List<CompletedPart> sent = new ArrayList<>();
  private byte[] buffer = {};
  private int filled;

  /** Of an upload in parts that is neither completed nor aborted. */
  private @Nullable String uploadId;

  private boolean ended;

  PartUpload(NewObject object) {
    this.object = object;
  }

  @Override
  public void write(byte[] bytes, int offset, int length) throws IOException {
    Objects.checkFromIndexSize(offset, length, bytes.length);
    checkNotEnded();
    ended = true; // If this fails, some of the bytes are lost.
    for (int done = 0; done < length; ) {
      if (filled == PART_BYTES) {
        sendBuffer();
        buffer = inFlight.size() > PARTS_IN_FLIGHT ? awaitOldest() : new byte[PART_BYTES];
      }
      int count = Math.min(length - done, PART_BYTES - filled);
      if (filled + count > buffer.length) {
        buffer = Arrays.copyOf(buffer, Math.min(PART_BYTES, Math.max(filled + count, 2 * filled)));
      }
      System.arraycopy(bytes, offset + done, buffer, filled, count);
      filled += count;
      done += count;
    }
    ended = false;
  }

  @Override
  public void finish() throws IOException {
    checkNotEnded();
    ended = true;
    if (uploadId == null) {
      object.put(buffer, filled);
      return;
    }
    sendBuffer();
    while (!inFlight.isEmpty()) {
      awaitOldest();
    }
    object.complete(uploadId, sent);
    uploadId = null;
  }

  @Override
  public void close() throws IOException {
    ended = true;
    buffer = new byte[0];
    String abandoned = uploadId;
    if (abandoned == null) {
      return;
    }
    uploadId = null;
    // The SDK sends nothing from a thread that is interrupted.
    boolean interrupted = Thread.interrupted();
    try {
      // A part that is still on its way could outlive the abort.
      while (!inFlight.isEmpty()) {
        try {
          inFlight.remove().reply.get();
        } catch (ExecutionException e) {
          // The part is not wanted.
        } catch (InterruptedException e) {
          interrupted = true;
        }
      }
      object.abort(abandoned);
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private void checkNotEnded() throws IOException {
    if (ended) {
      throw new IOException("the upload has already ended");
    }
  }

  private void sendBuffer() throws IOException {
    if (uploadId == null) {
      uploadId = object.begin();
    }
    String id = uploadId;
    int number = sent.size() + inFlight.size() + 1;
    byte[] part = buffer;
    int length = filled;
    inFlight.add(
        new InFlight(SENDERS.submit(() -> object.sendPart(id, number, part, length)), part));
    filled = 0;
  }

  /** Returns the part's buffer, which is free again. */
  private byte[] awaitOldest() throws IOException {
    try {
      sent.add(inFlight.element().reply.get());
      return inFlight.remove().buffer;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("interrupted while sending a part");
    } catch (ExecutionException e) {
      throw new IOException(e.getCause().getMessage(), e.getCause());
    }
  }
}
