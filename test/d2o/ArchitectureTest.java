package d2o;

import static com.tngtech.archunit.base.DescribedPredicate.alwaysTrue;
import static com.tngtech.archunit.base.DescribedPredicate.not;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.core.domain.JavaModifier.PUBLIC;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.List;
import org.jspecify.annotations.NullMarked;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    private static final int MAX_CLASSES_PER_PACKAGE = 25;

    /** From the top down. */
    private static final List<List<String>> LAYERS = List.of(
            List.of("cli", "api"),
            List.of("server"),
            List.of("ruby"),
            List.of("handler", "filter"),
            List.of("protocol", "log"),
            List.of("cache"),
            List.of("upstream", "store"),
            List.of("client", "redis"),
            List.of("dial"),
            List.of("tls"),
            List.of("config"),
            List.of("core"),
            List.of("body", "codec"),
            List.of("loop"),
            List.of("metrics"),
            List.of("auth", "http", "net", "os"));

    private static final JavaClasses PRODUCT = new ClassFileImporter()
            .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_JARS)
            .withImportOption(location -> !location.contains("/test-classes/"))
            .importPackages("d2o");

    @Test
    void everyClassIsInALayer() {
        classes().should().resideInAnyPackage(packagesOf(LAYERS)).check(PRODUCT);
    }

    @Test
    void noLayerUsesOneAboveIt() {
        for (int layer = 1; layer < LAYERS.size(); layer++) {
            noClasses()
                    .that()
                    .resideInAnyPackage(packagesOf(LAYERS.subList(layer, layer + 1)))
                    .should()
                    .dependOnClassesThat()
                    .resideInAnyPackage(packagesOf(LAYERS.subList(0, layer)))
                    .allowEmptyShould(true)
                    .check(PRODUCT);
        }
    }

    @Test
    void packagesOfOneLayerDoNotUseEachOther() {
        for (List<String> layer : LAYERS) {
            var inLayer = resideInAnyPackage(packagesOf(List.of(layer)));
            slices().matching("d2o.(*)..")
                    .should()
                    .notDependOnEachOther()
                    .ignoreDependency(alwaysTrue(), not(inLayer))
                    .allowEmptyShould(true)
                    .check(PRODUCT.that(inLayer));
        }
    }

    @Test
    void handlersDoNotUseEachOther() {
        slices().matching("d2o.handler.(*)..").should().notDependOnEachOther().check(PRODUCT);
    }

    @Test
    void packagesFormNoCycle() {
        slices().matching("d2o.(**)").should().beFreeOfCycles().check(PRODUCT);
    }

    /** A package that outgrows this has more than one job. */
    @Test
    void noPackageIsCrowded() {
        assertThat(PRODUCT.stream()
                        .filter(JavaClass::isTopLevelClass)
                        .filter(type -> !type.getSimpleName().equals("package-info"))
                        .collect(groupingBy(JavaClass::getPackageName, counting())))
                .allSatisfy(
                        (name, classes) -> assertThat(classes).as(name).isLessThanOrEqualTo(MAX_CLASSES_PER_PACKAGE));
    }

    @Test
    void onlyTheRubyPackageUsesJRuby() {
        noClasses()
                .that()
                .resideOutsideOfPackage("d2o.ruby..")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("org.jruby..")
                .check(PRODUCT);
    }

    /** Everything else must be safe to embed. */
    @Test
    void onlyTheCommandLineEndsTheProcess() {
        noClasses()
                .that()
                .resideOutsideOfPackage("d2o.cli..")
                .should()
                .callMethod(System.class, "exit", int.class)
                .orShould()
                .callMethod(Runtime.class, "exit", int.class)
                .orShould()
                .callMethod(Runtime.class, "halt", int.class)
                .check(PRODUCT);
    }

    /** Whatever the API shows, we would have to keep. */
    @Test
    void theApiShowsNothingButItselfAndTheJdk() {
        assertThat(PRODUCT.that(resideInAnyPackage("d2o.api")).stream()
                        .filter(type -> type.getModifiers().contains(PUBLIC))
                        .filter(type -> type.getEnclosingClass()
                                .map(outer -> outer.getModifiers().contains(PUBLIC))
                                .orElse(true))
                        .flatMap(type -> type.getMembers().stream())
                        .filter(member -> member.getModifiers().contains(PUBLIC))
                        .flatMap(member -> member.getAllInvolvedRawTypes().stream())
                        .filter(type -> !type.isPrimitive()))
                .isNotEmpty()
                .allMatch(type -> type.getPackageName().matches("d2o\\.api|java\\..*"));
    }

    @Test
    void everyPackageIsNullMarked() {
        assertThat(PRODUCT.stream().map(JavaClass::getPackage).distinct())
                .allMatch(each -> each.isAnnotatedWith(NullMarked.class), "has a @NullMarked package-info");
    }

    private static String[] packagesOf(List<List<String>> layers) {
        return layers.stream()
                .flatMap(List::stream)
                .map(name -> "d2o." + name + "..")
                .toArray(String[]::new);
    }
}
