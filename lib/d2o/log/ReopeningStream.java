package d2o.log;

import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;

/** The stream to a command or a socket, which is opened anew when it is found to have gone. One thread writes. */
final class ReopeningStream extends OutputStream {
    interface Opener {
        OutputStream open() throws IOException;
    }

    /** Keeps a command that fails at once from being started for every line. */
    private static final Duration PAUSE = Duration.ofSeconds(1);

    private final Opener opener;
    private volatile OutputStream current;
    private volatile boolean closed;
    private long nextAttempt = System.nanoTime();

    ReopeningStream(Opener opener) throws IOException {
        this.opener = opener;
        this.current = opener.open();
    }

    @Override
    public void write(int octet) throws IOException {
        write(new byte[] {(byte) octet}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        try {
            send(bytes, offset, length);
        } catch (IOException e) {
            if (closed || System.nanoTime() - nextAttempt < 0) throw e;
            reopen();
            send(bytes, offset, length);
        }
    }

    @Override
    public void close() throws IOException {
        closed = true;
        current.close();
    }

    private void send(byte[] bytes, int offset, int length) throws IOException {
        current.write(bytes, offset, length);
        current.flush();
    }

    private void reopen() throws IOException {
        nextAttempt = System.nanoTime() + PAUSE.toNanos();
        current.close();
        current = opener.open();
        if (closed) current.close();
    }
}
