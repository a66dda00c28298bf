<!-- The class path of the Solr server that the search tests start, with Querqy's plugin. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>querysim</groupId>
  <artifactId>solr</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <dependencies>
    <dependency>
      <groupId>org.apache.solr</groupId>
      <artifactId>solr-test-framework</artifactId>
      <version>9.10.0</version>
    </dependency>
    <dependency>
      <groupId>org.querqy</groupId>
      <artifactId>querqy-solr</artifactId>
      <version>5.6.lucene900.0</version>
    </dependency>
  </dependencies>
</project>
