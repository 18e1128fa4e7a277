package d2o.ruby.stock;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.ruby.Sandbox;
import d2o.testing.Reply;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;

/**
 * A request that has reached a wait. Code between two waits is atomic, so another request on the one loop can see its
 * mark only once it has parked; a call that held the loop would never let that request in.
 */
record WaitingRequest(Sandbox sandbox, CompletableFuture<Reply> reply) {
    static WaitingRequest in(Sandbox sandbox, String source) {
        String mark = "$reached_" + UUID.randomUUID().toString().replace("-", "");
        var reply = sandbox.server().getAsync(HTTP1, "/eval", "--data-raw", mark + " = true; " + source);
        sandbox.await(mark);
        return new WaitingRequest(sandbox, reply);
    }

    /** Ends the wait from another request, and returns the value of the one that waited. */
    String endedBy(String source) {
        assertThat(reply).as(sandbox.server()::errorLog).isNotDone();
        sandbox.eval(source);
        return value();
    }

    String value() {
        assertThat(reply.join().status()).as(sandbox.server()::errorLog).isEqualTo(200);
        return reply.join().body();
    }
}
