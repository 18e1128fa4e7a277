package bench.client;

import bench.Operation;
import d2o.testing.Ngtcp2;
import d2o.testing.Reply;
import java.util.concurrent.TimeUnit;

/** A GET over HTTP/3. ngtcp2's client makes so many on each connection, as many at once as the server allows. */
public record QuicRequests(String url, String answer, int perConnection) implements Operation {
    @Override
    public void check() {
        Reply reply = Ngtcp2.get(url, "--no-http-dump");
        if (reply.status() != 200 || !reply.body().equals(answer))
            throw new IllegalStateException("the wrong answer from " + url + ":\n" + reply);
    }

    /** The client ends when all of its streams have, and is silent unless the connection fails. */
    @Override
    public long repeat(int seconds) {
        long end = System.nanoTime() + TimeUnit.SECONDS.toNanos(seconds);
        long count = 0;
        do {
            String complaints = Ngtcp2.run(url, "--quiet", "--nstreams=" + perConnection);
            if (!complaints.isEmpty()) throw new IllegalStateException(url + ": " + complaints);
            count += perConnection;
        } while (System.nanoTime() - end < 0);
        return count;
    }
}
