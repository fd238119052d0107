usual
cp "$KIT/WordCount.java" .
cp a.txt input.txt
mkdir my-maven-project
echo '<project/>' >my-maven-project/pom.xml
