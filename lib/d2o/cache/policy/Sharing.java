package d2o.cache.policy;

/** Which responses may be given to other clients. */
public enum Sharing {
    /** All that RFC 9111 allows a shared cache, except those that set a cookie. */
    STANDARD,

    /** Only a 200 that says so, with {@code public}, {@code s-maxage} or a surrogate age. */
    EXPLICIT
}
