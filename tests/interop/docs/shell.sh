usual
minidfs -mkdir /data
minidfs -put a.txt /data
cp a.txt big.csv
echo '<configuration/>' >my-site.xml
