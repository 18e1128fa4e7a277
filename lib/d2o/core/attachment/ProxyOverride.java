package d2o.core.attachment;

import d2o.http.Headers;
import d2o.http.Url;
import org.jspecify.annotations.Nullable;

/**
 * What a script that declined asks of the reverse proxy after it. It travels as an attachment of the exchange, so no
 * header from a client can stand in for it.
 *
 * @param backend replaces the configured backends; it may name an upstream
 * @param headers each replaces the fields of its name on the outgoing request; an empty value only removes them
 * @param hashKey ties the request to one backend of an upstream
 */
public record ProxyOverride(
        @Nullable Url backend, Headers headers, @Nullable String hashKey) {
    public ProxyOverride(@Nullable Url backend, Headers headers) {
        this(backend, headers, null);
    }
}
