package d2o.ruby.isolation;

import org.jruby.RubyBasicObject;
import org.jruby.RubyClass;
import org.jspecify.annotations.Nullable;

/** What a script can leave on any Ruby object: instance variables, a singleton class, and being frozen. */
@SuppressWarnings("ReferenceEquality") // Identity is what counts here.
final class ObjectState {
    private final RubyBasicObject object;
    private final RubyClass type;

    /** The table of variables when it last held only JRuby's own and ours. Comparing is quicker than listing. */
    private @Nullable Object[] clean = {};

    ObjectState(RubyBasicObject object) {
        this.object = object;
        this.type = object.getMetaClass();
    }

    void reset() {
        if (object.isFrozen()) object.setFrozen(false);
        if (object.getMetaClass() != type) object.setMetaClass(type);
        Object[] table = object.varTable;
        if (table == null || isClean(table)) return;
        object.getInstanceVariableNameList().forEach(object::removeInstanceVariable);
        clean = object.varTable.clone();
    }

    private boolean isClean(Object[] table) {
        if (table.length != clean.length) return false;
        for (int i = 0; i < table.length; i++) {
            if (table[i] != clean[i]) return false;
        }
        return true;
    }
}
