package d2o.core.attachment;

/** An attachment of an exchange whose response is to go without a {@code date} if it has none. */
public record NoDateHeader() {}
