package d2o.upstream;

import d2o.client.ClientOptions;
import d2o.core.Fetcher;
import d2o.http.Failure;
import d2o.http.Response;
import d2o.http.Url;
import d2o.loop.Deadline;
import d2o.loop.Loop;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Probes the backends of one upstream for the whole server, from one loop. A backend has one probe open at most. */
final class HealthProber {
    private final Upstream upstream;
    private final Loop loop;
    private final HealthCheck check;
    private final ClientOptions options;
    private final Deadline nextRound;
    private final Map<Url, Probe> open = new HashMap<>();
    private volatile boolean stopped;

    HealthProber(Upstream upstream, Loop loop, HealthCheck check, ClientOptions options) {
        this.upstream = upstream;
        this.loop = loop;
        this.check = check;
        ClientOptions timed = options.withTimeout(check.timeout()).withOriginAsTlsName();
        this.options = check.proxyProtocol() ? timed.withPreamble("PROXY UNKNOWN\r\n") : timed;
        this.nextRound = new Deadline(loop, check.interval(), this::probeAll);
    }

    /** Safe on any thread. */
    void start() {
        loop.execute(this::probeAll);
    }

    /** Safe on any thread. The probes that are under way count for nothing. */
    void stop() {
        stopped = true;
        if (loop.eventLoop().isShuttingDown()) return;
        loop.execute(() -> {
            nextRound.cancel();
            List.copyOf(open.values()).forEach(Probe::close);
        });
    }

    private void probeAll() {
        if (stopped) return;
        nextRound.restart();
        for (Backend backend : upstream.backends()) {
            if (!open.containsKey(backend.spec.url())) new Probe(backend).start();
        }
    }

    private final class Probe implements Fetcher.Listener {
        private final Backend backend;

        /** The client times each step apart, and a backend can spread its answer over many. */
        private final Deadline deadline = new Deadline(loop, check.timeout(), this::onTimeout);

        private Fetcher.Call call = Fetcher.Call.DONE;

        Probe(Backend backend) {
            this.backend = backend;
        }

        void start() {
            Url url = backend.spec.url();
            open.put(url, this);
            deadline.restart();
            call = upstream.client.to(url, options).fetch(loop, check.requestTo(url), this);
        }

        void close() {
            open.remove(backend.spec.url());
            deadline.cancel();
            call.cancel();
        }

        @Override
        public void onResponse(Response response) {
            response.body().close(null);
            conclude(check.passes(response.status()), "status " + response.status());
        }

        @Override
        public void onFailure(Failure failure) {
            if (Attempt.blamesBackend(failure)) conclude(false, failure.summary());
            else close();
        }

        private void onTimeout() {
            conclude(false, "no answer in " + check.timeout().toMillis() + " ms");
        }

        private void conclude(boolean passed, String outcome) {
            close();
            if (stopped || !backend.health.onProbe(passed, check)) return;
            upstream.log(loop, backend, (passed ? "is up" : "is down") + " (" + check.path() + ": " + outcome + ")");
            upstream.queue().wakeFirst();
        }
    }
}
