/** The Ruby faces of {@link d2o.auth}. */
@NullMarked
package d2o.ruby.auth;

import org.jspecify.annotations.NullMarked;
