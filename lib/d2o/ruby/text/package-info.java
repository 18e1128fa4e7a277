/** What {@code substitute.rb} needs to edit a stream of bytes. */
@NullMarked
package d2o.ruby.text;

import org.jspecify.annotations.NullMarked;
