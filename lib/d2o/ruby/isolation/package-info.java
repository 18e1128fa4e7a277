/** Keeps what JRuby holds for a frame, a Fiber or a thread from passing from one request to another. */
@NullMarked
package d2o.ruby.isolation;

import org.jspecify.annotations.NullMarked;
