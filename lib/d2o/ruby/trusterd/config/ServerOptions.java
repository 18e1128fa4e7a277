package d2o.ruby.trusterd.config;

import d2o.http.Octets;
import d2o.ruby.interop.RubyStrings;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;

/**
 * The keys of {@code HTTP2::Server.new} that are no directives of ours. Text is in octets.
 *
 * @param folder where a relative file name starts
 */
public record ServerOptions(
        String folder,
        String documentRoot,
        String serverName,
        boolean callback,
        boolean upstream,
        boolean serverStatus,
        boolean connectionRecord) {

    /** @param config an {@code HTTP2::Server::Config} */
    public static ServerOptions of(ThreadContext context, IRubyObject config) {
        return new ServerOptions(
                Octets.of(context.runtime.getCurrentDirectory()),
                RubyStrings.octets(config.callMethod(context, "document_root")),
                RubyStrings.octets(config.callMethod(context, "server_name")),
                config.callMethod(context, "callback").isTrue(),
                config.callMethod(context, "upstream").isTrue(),
                config.callMethod(context, "server_status").isTrue(),
                config.callMethod(context, "connection_record").isTrue());
    }
}
