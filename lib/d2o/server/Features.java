package d2o.server;

import d2o.cache.CacheDirectives;
import d2o.client.ClientDirectives;
import d2o.config.CoreDirectives;
import d2o.config.Feature;
import d2o.config.StructureDirectives;
import d2o.config.UnsupportedDirectives;
import d2o.filter.compress.CompressDirectives;
import d2o.filter.errordoc.ErrorDocs;
import d2o.filter.expires.Expires;
import d2o.filter.headers.ResponseHeaders;
import d2o.filter.reproxy.Reproxy;
import d2o.filter.throttle.Throttle;
import d2o.filter.timing.ServerTiming;
import d2o.filter.uniqueid.UniqueIdHeader;
import d2o.handler.fastcgi.FastCgiDirectives;
import d2o.handler.file.FileDirectives;
import d2o.handler.file.MimeDirectives;
import d2o.handler.metrics.MetricsHandler;
import d2o.handler.proxy.ConnectProxy;
import d2o.handler.proxy.ProxyDirectives;
import d2o.handler.redirect.Redirect;
import d2o.handler.status.StatusHandler;
import d2o.handler.tracing.Tracing;
import d2o.log.AccessLog;
import d2o.protocol.Protocols;
import d2o.protocol.http1.Http1Directives;
import d2o.protocol.http2.Http2Directives;
import d2o.protocol.http2.PushDirectives;
import d2o.protocol.http3.Http3Directives;
import d2o.ruby.runtime.RubyDirectives;
import d2o.server.connection.ClientAddressDirectives;
import d2o.server.listen.ListenDirectives;
import d2o.server.listen.QuicOptions;
import d2o.store.Store;
import d2o.tls.TlsDirectives;
import d2o.tls.acme.Acme;
import d2o.upstream.Upstreams;
import java.util.List;

/** Everything that a config can ask for. The manual has this order, and so do the filters. */
public final class Features {
    public static final List<Feature> ALL = List.of(
            StructureDirectives.FEATURE,
            CoreDirectives.FEATURE,
            ProcessSettings.FEATURE,
            ListenDirectives.FEATURE,
            TlsDirectives.FEATURE,
            Acme.FEATURE,
            Protocols.FEATURE,
            Http1Directives.FEATURE,
            Http2Directives.FEATURE,
            PushDirectives.FEATURE,
            Http3Directives.FEATURE,
            QuicOptions.feature(),
            RubyDirectives.FEATURE,
            Store.FEATURE,
            ClientAddressDirectives.FEATURE,
            FileDirectives.FEATURE,
            MimeDirectives.FEATURE,
            FastCgiDirectives.FEATURE,
            Redirect.FEATURE,
            ServerTiming.FEATURE,
            Reproxy.FEATURE,
            UniqueIdHeader.FEATURE,
            ResponseHeaders.FEATURE,
            Throttle.FEATURE,
            ErrorDocs.FEATURE,
            Expires.FEATURE,
            CompressDirectives.FEATURE,
            ProxyDirectives.FEATURE,
            Upstreams.FEATURE,
            CacheDirectives.FEATURE,
            ConnectProxy.FEATURE,
            ClientDirectives.FEATURE,
            AccessLog.FEATURE,
            StatusHandler.FEATURE,
            MetricsHandler.FEATURE,
            Tracing.FEATURE,
            UnsupportedDirectives.FEATURE);

    private Features() {}
}
