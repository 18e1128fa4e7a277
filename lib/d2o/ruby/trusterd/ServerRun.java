package d2o.ruby.trusterd;

import d2o.client.Client;
import d2o.config.Feature;
import d2o.config.Node;
import d2o.config.Scope;
import d2o.core.CoreSettings;
import d2o.core.service.Service;
import d2o.http.Authority;
import d2o.loop.Carriers;
import d2o.loop.Loop;
import d2o.loop.Platform;
import d2o.metrics.Counters;
import d2o.ruby.fiber.Waits;
import d2o.ruby.runtime.Interpreters;
import d2o.ruby.task.AcceptedWork;
import d2o.ruby.trusterd.config.ServerOptions;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jruby.runtime.Block;
import org.jruby.runtime.ThreadContext;

/** One {@code run} of a server: the config that it stands for, and the workers that serve it. */
final class ServerRun {
    private final ProgramSession session;
    private final ServerOptions options;
    private final int runKey;
    private final Scope global;
    private final Dispatcher dispatcher;
    private final CompletableFuture<Boolean> stopping = new CompletableFuture<>();
    private final CompletableFuture<Boolean> ended = new CompletableFuture<>();
    private volatile Counters counters = new Counters();
    private volatile int port;

    ServerRun(ProgramSession session, ServerOptions options, int runKey, Node directives) {
        this.session = session;
        this.options = options;
        this.runKey = runKey;
        List<Feature> features = new ArrayList<>(session.hostServices.features());
        features.addFirst(Feature.of("Trusterd").withFilter(_ -> Optional.of(new ResponseFilter())));
        this.global = new Scope(features);
        global.apply(directives.entries());
        global.set(CoreSettings.BASE_PLATFORM, Optional.of(session.platform));
        this.dispatcher = new Dispatcher(options, session.hostServices.fileSender(global), Client.of(global));
        global.host(new Authority("default", -1)).path("/").addHandler(dispatcher);
    }

    /** Serves until it is stopped, or until the calling thread is interrupted. */
    void run(ThreadContext context, WorkerContext first, Block whenListening) {
        first.serverRun = this;
        Interpreters interpreters = Interpreters.of(global);
        global.services().add(new Workers(first, interpreters, Client.of(global), session.countRun(runKey)));
        try {
            session.during(
                    this,
                    () -> session.hostServices.serve(global, this::stop, bound -> {
                        port = bound;
                        if (whenListening.isGiven()) whenListening.yieldSpecific(context);
                        Waits.await(context, stopping, "the server to stop");
                    }));
        } finally {
            port = 0;
            ended.complete(true);
        }
    }

    void stop() {
        stopping.complete(true);
    }

    void stopAndWait() {
        stop();
        ended.join();
    }

    boolean hasEnded() {
        return ended.isDone();
    }

    /** 0 unless it is listening. */
    int port() {
        return port;
    }

    long count(String counter) {
        return options.serverStatus() ? counters.named(counter).sum() : 0;
    }

    /** Gives each further loop a runtime. Without callbacks they would have nothing to do. */
    private final class Workers implements Service {
        private final WorkerContext first;
        private final Interpreters interpreters;
        private final Client client;
        private final int earlierRuns;
        private final List<WorkerReplica> replicas = new ArrayList<>();

        Workers(WorkerContext first, Interpreters interpreters, Client client, int earlierRuns) {
            this.first = first;
            this.interpreters = interpreters;
            this.client = client;
            this.earlierRuns = earlierRuns;
        }

        @Override
        public void start(Platform platform) {
            counters = platform.counters();
            if (options.callback()) replicate(platform);
            List<WorkerContext> workerContexts = new ArrayList<>(List.of(first));
            replicas.forEach(replica -> workerContexts.add(replica.awaitWorkerContext()));
            workerContexts.forEach(workerContext -> workerContext.serverRun = ServerRun.this);
            dispatcher.start(workerContexts, counters);
        }

        /** The first runtime is the program's own, which the config's services do not know. */
        @Override
        public boolean isBusy() {
            return AcceptedWork.remainsIn(first.fibers);
        }

        @Override
        public List<String> unfinishedWork() {
            return AcceptedWork.describe(first.fibers);
        }

        @Override
        public void close() {
            replicas.forEach(WorkerReplica::close);
        }

        private void replicate(Platform platform) {
            if (!Carriers.areAvailable()) {
                platform.errorLog()
                        .log("callbacks run beside the event loops, which is slower: start Java with " + Carriers.FLAG);
            }
            for (Loop loop : platform.loops().subList(1, platform.loops().size())) {
                WorkerReplica replica =
                        new WorkerReplica(loop, runKey, earlierRuns, replicas.isEmpty() ? null : replicas.getLast());
                replicas.add(replica);
                replica.start(interpreters, new Http2Module(session, client, replica));
            }
        }
    }
}
