package d2o.ruby.stock;

import d2o.ruby.Sandbox;
import d2o.testing.Scratch;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;

/** Gives a test class a server with one loop, and with Ruby helpers for the peers that its scripts wait on. */
final class SharedServer implements ParameterResolver {
    private static final String HELPERS = """
            require "socket"
            require "timeout"

            def scratch(name) = File.join("%s", "#{name}-#{$files = $files.to_i + 1}")
            def fifo = scratch("fifo").tap { |path| File.mkfifo(path) }
            def descriptors = Dir.children("/proc/self/fd").size
            def listener = TCPServer.new("127.0.0.1", 0)

            def tcp_pair
              server = listener
              [TCPSocket.new("127.0.0.1", server.addr[1]), server.accept]
            ensure
              server.close
            end

            def failure
              "no failure, but #{yield.inspect}"
            rescue => e
              "#{e.class}: #{e.message}"
            end
            """;

    private record Held(Sandbox sandbox, Scratch folder) implements AutoCloseable {
        static Held start() {
            var held = new Held(new Sandbox("ruby.offload-threads: 1", ""), Scratch.create());
            held.sandbox.eval(HELPERS, held.folder.path());
            return held;
        }

        @Override
        public void close() {
            sandbox.close();
            folder.close();
        }
    }

    @Override
    public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
        return parameter.getParameter().getType() == Sandbox.class;
    }

    @Override
    public Sandbox resolveParameter(ParameterContext parameter, ExtensionContext context) {
        ExtensionContext owner =
                context.getTestMethod().isPresent() ? context.getParent().orElseThrow() : context;
        return owner.getStore(ExtensionContext.Namespace.create(SharedServer.class))
                .getOrComputeIfAbsent(Held.class, _ -> Held.start(), Held.class)
                .sandbox();
    }
}
